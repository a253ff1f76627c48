"""The prompts that our PermissionRequest hook holds, as data."""
