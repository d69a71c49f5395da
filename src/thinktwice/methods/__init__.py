"""The papers' methods, each written once against `lm` and `tasks`."""
