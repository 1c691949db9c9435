"""MuJoCo robots and scenes, scripted policies and a scripted operator."""
