"""Where a model runs, in this process or in Serving, kept in step with its journal."""
