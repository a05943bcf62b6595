oncelook_add_tests(passes)
