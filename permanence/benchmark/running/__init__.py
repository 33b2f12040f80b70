"""One pass over a task, which can be stopped and resumed."""
