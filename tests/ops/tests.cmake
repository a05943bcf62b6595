oncelook_add_tests(ops)
