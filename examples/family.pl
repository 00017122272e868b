% Four generations of one family.
parent(ann,bob). parent(ann,cat). parent(al,bob).  parent(al,cat).
parent(bob,dan). parent(bea,dan). parent(cat,eve).
parent(dan,fay). parent(eve,gus).
