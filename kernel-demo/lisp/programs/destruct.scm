;; Destructive list operations: old pairs keep being pointed at new ones.

(define (reverse! items)
  (let loop ((items items) (done '()))
    (if (null? items)
        done
        (let ((rest (cdr items)))
          (set-cdr! items done)
          (loop rest items)))))

;; Cuts `items` after `count` pairs, and returns the rest.
(define (cut! items count)
  (let* ((last (list-tail items (- count 1))) (rest (cdr last)))
    (set-cdr! last '())
    rest))

;; Swaps the tails of two rows, and gives the first a new pair in place of its head.
(define (mix! rows round)
  (let* ((upper (car rows)) (lower (cadr rows))
         (count (+ 1 (remainder round 7)))
         (upper-tail (cut! upper count)) (lower-tail (cut! lower count)))
    (set-cdr! (last-pair upper) (reverse! lower-tail))
    (set-cdr! (last-pair lower) upper-tail)
    (set-car! rows (reverse! (cons (remainder (+ round (car lower)) 100) (cdr upper))))))

(define (benchmark n)
  (let ((table (map (lambda (row) (map (lambda (i) (* row i)) (iota 12))) (iota 6))))
    (do ((round 0 (+ round 1))) ((= round n))
      (do ((rows table (cdr rows))) ((null? (cdr rows)))
        (mix! rows round)))
    (for-each (lambda (row) (display row) (newline)) table)))

(benchmark 12)
