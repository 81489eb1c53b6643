"""The components that complete a trigger to a whole event: arguments, realis and coreference."""
