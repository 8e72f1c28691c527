"""Detection of the people that no track covers."""
