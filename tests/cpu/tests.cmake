oncelook_add_tests(cpu hwy::hwy)
