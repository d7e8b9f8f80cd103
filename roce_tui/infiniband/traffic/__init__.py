"""The traffic test on InfiniBand, where each service level has a virtual lane."""
