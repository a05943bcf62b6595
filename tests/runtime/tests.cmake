oncelook_add_tests(runtime)
