"""What a request passes on its way to a route: the guard, its caller's rights, its fields."""
