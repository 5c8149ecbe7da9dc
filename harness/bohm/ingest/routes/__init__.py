"""The one way by which the routes and steps of any log get into the database."""
