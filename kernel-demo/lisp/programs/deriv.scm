;; Symbolic differentiation: short-lived lists.

(define (deriv e)
  (cond ((not (pair? e)) (if (eq? e 'x) 1 0))
        ((memq (car e) '(+ -)) (cons (car e) (map deriv (cdr e))))
        ((eq? (car e) '*)
         (list '* e (cons '+ (map (lambda (f) (list '/ (deriv f) f)) (cdr e)))))
        ((eq? (car e) '/)
         (let ((top (cadr e)) (bottom (caddr e)))
           (list '- (list '/ (deriv top) bottom)
                 (list '/ (list '* top (deriv bottom)) (list '* bottom bottom)))))
        (else (error "cannot differentiate" e))))

(define (benchmark n)
  (do ((round 0 (+ round 1))
       (result #f (deriv '(+ (* 3 x x) (* a x x) (/ b x) 5))))
      ((= round n) (display result) (newline))))

(benchmark 20)
