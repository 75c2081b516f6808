"""The command line, the report and the browser labeller."""
