// For test_folds.py.
#define PLACE i
