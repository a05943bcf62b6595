oncelook_add_tests(media oncelook::toolkit)
