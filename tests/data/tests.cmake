oncelook_add_tests(data oncelook::toolkit)
