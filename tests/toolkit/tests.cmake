oncelook_add_tests(toolkit oncelook::toolkit)
