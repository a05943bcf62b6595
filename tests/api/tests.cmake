oncelook_add_tests(api)
