"""A profile joined with what its devices said."""
