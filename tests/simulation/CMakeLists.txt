heddle_test(simulation_test heddle_simulate)
heddle_subfolders()
