"""The forms that edit the profile."""
