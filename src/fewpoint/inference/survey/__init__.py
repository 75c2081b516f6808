"""The files of one survey, as jobs that each read a margin of their neighbours and write their results."""
