"""The steps of an InfiniBand site."""
