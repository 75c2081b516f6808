"""Things of random shapes, each built from bodies on a `Site`."""
