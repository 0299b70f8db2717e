heddle_test(plan_keys_test heddle_config)
heddle_subfolders()
