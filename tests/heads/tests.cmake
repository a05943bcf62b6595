oncelook_add_tests(heads)
