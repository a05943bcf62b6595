oncelook_add_tests(formats/darknet)
