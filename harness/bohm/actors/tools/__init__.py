"""The kinds of tool. A new module here, with a subclass of Tool that has `markers`, adds one."""
