"""The kinds of driver. A new module here, with a subclass of Driver that has `markers`, adds one."""
