oncelook_add_tests(base)
