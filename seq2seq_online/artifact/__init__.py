"""An export on disk: its folder of versions, and publishing a new one."""
