"""The one command-line engine of the simulated switches. A platform gives it a `Dialect` and a `CommandTable`."""
