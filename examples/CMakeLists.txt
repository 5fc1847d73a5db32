# The examples are built and run by the tests.
