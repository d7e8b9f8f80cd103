"""The pages of the wizard's main screen."""
