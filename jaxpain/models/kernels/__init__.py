"""Operations that are tuned for one kind of device. Tests hold each equal to its plain form."""
