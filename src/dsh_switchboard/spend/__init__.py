"""What each model request cost, and the budgets that stop the next one."""
