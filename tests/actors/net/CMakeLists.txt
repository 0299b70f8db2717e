heddle_test(net_test heddle_security)
