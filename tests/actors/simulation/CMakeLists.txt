heddle_test(simulation_test heddle_replay)
heddle_subfolders()
