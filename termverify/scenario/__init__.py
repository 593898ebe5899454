"""YAML files turned into validated scenarios that remember their source positions."""
