oncelook_add_tests(graph)
