"""What people have put right. The records are never rewritten, and are applied to the rows as those are read.

store ─ records ─▶ matching ─ the pieces of tracks that they mark ─▶ objects ─ changes to rows ─▶ reading
"""
