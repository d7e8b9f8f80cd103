"""Views of a site that the wizard and the commands share."""
