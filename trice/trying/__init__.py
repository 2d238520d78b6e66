"""`trice try`: from one repository to a decision, by calling what the other commands call."""
