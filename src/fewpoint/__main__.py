"""``python -m fewpoint``, which is also how torchrun starts it."""

from fewpoint.ui.cli import main

if __name__ == "__main__":
    main()
