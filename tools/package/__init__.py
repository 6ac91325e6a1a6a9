"""Makes the packages out of a build. docs/packaging.md describes how."""
