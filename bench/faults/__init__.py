"""Does a confirmed score survive killed processes, broken networks, full disks and restores?"""
