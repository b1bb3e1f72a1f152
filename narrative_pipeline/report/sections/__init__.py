"""The parts of the report: each module builds one, for the template of the same name."""
