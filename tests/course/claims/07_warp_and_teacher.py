from afs.course.budget import is_short

assert paper / 1e11 > 10 * 86400 and ours / 1e11 < 180
if not is_short():
    itself, with_swap_losses, with_teacher, the_warp = table.to_dict("records")
    assert itself["ID of target"] > itself["ID"] and itself["mouth gain"] < with_teacher["mouth gain"] - 0.15
    assert with_teacher["ID of target"] < the_warp["ID of target"] + 0.03 and with_teacher["mouth gain"] > 0.8
    assert with_swap_losses["ID"] < with_teacher["ID"] < the_warp["ID"]
