"""The brief forms of a profile, in which one entry stands for many devices."""
