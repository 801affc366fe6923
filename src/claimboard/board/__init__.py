"""The rules and their SQL, in layers of folders. docs/architecture.md lists them, and import-linter checks them."""
