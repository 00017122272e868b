grandparent(ann,dan). grandparent(ann,eve). grandparent(al,dan). grandparent(al,eve).
grandparent(bob,fay). grandparent(bea,fay). grandparent(cat,gus).
